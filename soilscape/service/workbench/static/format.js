// Numbers, sizes, times and names as people read them.

const significant = (digits) => new Intl.NumberFormat("en", { maximumSignificantDigits: digits });

/** To `digits` significant digits, but with every digit before the point. */
export function number(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-5 || size >= 1e12)) return value.toExponential(digits - 1);
  return significant(Math.max(digits, String(Math.trunc(size)).length)).format(value);
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function bytes(count) {
  const power = Math.min(3, Math.floor(Math.log10(count || 1) / 3));
  return `${number(count / 1000 ** power, 2)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function moment(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function duration(start, end) {
  const seconds = Math.round((new Date(end) - new Date(start)) / 1000);
  if (seconds < 120) return `${Math.max(seconds, 1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${number(seconds / 3600, 2)} h`;
}

/** "block_size" and "Block Size" both become "Block size"; "CRS" stays. */
export function sentenceCase(name) {
  const words = name
    .replaceAll("_", " ")
    .replace(/\bcrs\b/, "CRS")
    .replace(/ [A-Z](?=[a-z])/g, (start) => start.toLowerCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** The name of a file that was given as an input. */
export function fileName(file) {
  const last = file.href?.split(/[?#]/)[0].split("/").at(-1);
  try {
    return file.name ?? (last ? decodeURIComponent(last) : "inline data");
  } catch {
    return last;
  }
}
