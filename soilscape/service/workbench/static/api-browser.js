// Swagger UI over the service's own OpenAPI document. It uses the workbench's token, if there is one.

import { address, authorization } from "./api.js";

globalThis.SwaggerUIBundle({
  dom_id: "#browser",
  url: address("openapi?f=json"),
  validatorUrl: null,
  requestInterceptor: (request) => ({ ...request, headers: { ...authorization(), ...request.headers } }),
});
