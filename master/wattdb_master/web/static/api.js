// Calls to the master. The token stays in this tab, and out of the address bar.

const KEY = "wattdb-token";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(KEY) !== null;

export const keepToken = (token) => sessionStorage.setItem(KEY, token.replace(/[^!-~]/g, ""));

export const forgetToken = () => sessionStorage.removeItem(KEY);

async function call(path, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` };
  const response = await fetch(`api/${path}`, { headers, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Refusal(0, "the master cannot be reached");
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

export const get = (path) => call(path, { signal: AbortSignal.timeout(10_000) });

export const post = (path, body, signal) => call(path, { method: "POST", body, signal });

const given = new URLSearchParams(location.search).get("token");
if (given) {
  keepToken(given);
  history.replaceState(null, "", location.pathname + location.hash);
}
