// The dialog that takes a token.

import { token } from "./api.js";

const dialog = document.querySelector("#token-dialog");
const opener = document.querySelector("#token-button");
const input = dialog.querySelector("input");

export function askForToken(reason = "") {
  dialog.querySelector(".error").textContent = reason;
  if (dialog.open) return;
  input.value = token.get();
  dialog.returnValue = "";
  dialog.showModal();
}

/** `onChange` is told whether someone else's files may still be on the screen. */
export function offerToken(onChange) {
  const label = () => (opener.textContent = token.get() ? "Token ✓" : "Token");
  opener.addEventListener("click", () => askForToken());
  dialog.addEventListener("close", () => {
    if (!["save", "forget"].includes(dialog.returnValue)) return;
    const before = token.get();
    token.set(dialog.returnValue === "save" ? input.value.trim() : "");
    input.value = "";
    label();
    onChange(Boolean(before) && before !== token.get());
  });
  label();
}

/** What to tell the user of an error. One that a token would cure also opens the dialog. */
export function explain(error) {
  if (error.status !== 401) return error.message;
  const reason = token.get() ? error.message : "This service needs a token.";
  askForToken(reason);
  return reason;
}
