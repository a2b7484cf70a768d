// Calls to the device. The token goes in a header and never in a cookie, which other sites could make a browser send.

const TOKEN = "edge-ffcac token";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;
export const setToken = (token) => localStorage.setItem(TOKEN, token.trim());

// Returns the JSON, or a Blob of sound.
export async function call(method, route, { query, body, seconds = 600 } = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const address = `api/${route}${query ? `?${new URLSearchParams(query)}` : ""}`;
  let response, result;
  try {
    response = await fetch(address, { method, headers, body, signal: AbortSignal.timeout(1000 * seconds) });
    result = await (response.headers.get("Content-Type") === "audio/wav" ? response.blob() : response.json());
  } catch {
    throw new Refusal(0, "The device does not answer.");
  }
  if (!response.ok) throw new Refusal(response.status, result.error);
  return result;
}
