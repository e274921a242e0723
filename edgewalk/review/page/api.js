// Asking the server. The address holds the token and the open result, so that a reload or a second tab works.

const address = new URLSearchParams(location.hash.slice(1));

export const nameInAddress = () => address.get("name");

export function putInAddress(name) {
  address.set("name", name);
  history.replaceState(null, "", `#${address}`);
}

async function ask(route, query, options) {
  const headers = { Authorization: `Bearer ${address.get("token")}` };
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, { headers, ...options }).catch(() => {
    throw new Error("the server does not answer; is `edgewalk review` still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: "the server failed; its terminal says why" }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (route, query = {}) => (await ask(route, query)).json();
export const post = async (query, change) => (await ask("change", query, { method: "POST", body: JSON.stringify(change) })).json();

export async function getPixels(name, index) {
  const response = await ask("pixels", { name, index });
  const [, height, width] = response.headers.get("X-Shape").split(",").map(Number);
  return { height, width, greys: new Uint8Array(await response.arrayBuffer()) };
}
