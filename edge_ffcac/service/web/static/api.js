// Calls to the device. The token goes in a header and never in a cookie, which other sites could make a browser send.

const TOKEN = "edge-ffcac token";
const READING_SECONDS = 20;

export const UNREACHED = 0;
export const REFUSED = 400;
export const SIGNED_OUT = 401;
export const CANCELLED = 409;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const storedToken = () => localStorage.getItem(TOKEN);
export const storeToken = (token) => localStorage.setItem(TOKEN, token);
export const forgetToken = () => localStorage.removeItem(TOKEN);

// Returns the JSON, or a Blob of anything else. Only reading has a time limit, since a change may take minutes.
export async function call(
  method,
  route,
  { query = {}, body, token = storedToken(), signal, seconds = READING_SECONDS } = {},
) {
  // No token holds other characters, and fetch() would throw for some as if the network were down.
  if (!/^[!-~]+$/.test(token ?? "")) throw new Refusal(SIGNED_OUT, "Sign in first.");
  const headers = { Authorization: `Bearer ${token}` };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const given = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)));
  signal ??= method === "GET" ? AbortSignal.timeout(1000 * seconds) : null;
  let response, result;
  try {
    response = await fetch(`api/${route}${given && `?${given}`}`, { method, headers, body, signal });
    const isJson = !response.ok || response.headers.get("Content-Type").startsWith("application/json");
    result = await (isJson ? response.json() : response.blob());
  } catch {
    throw new Refusal(UNREACHED, "The device does not answer.");
  }
  if (!response.ok)
    throw new Refusal(response.status, response.status === SIGNED_OUT ? "Sign in first." : result.error);
  return result;
}

export function filesAsForm(files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return form;
}

export async function download(route, name, options) {
  const href = URL.createObjectURL(await call("GET", route, options));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Of reads that overlap, as while the user types, only the latest may be shown. The others give null.
export function latestOnly(read) {
  let latest = 0;
  return async (...given) => {
    const mine = ++latest;
    const result = await read(...given);
    return mine === latest ? result : null;
  };
}
