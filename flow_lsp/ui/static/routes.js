// Where the page is, kept after the `#` of its address: a `conversation`, a `form`, or a new `chat`.

export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (route) => `#${new URLSearchParams(route)}`;

export function go(route) {
  location.hash = linkTo(route);
}
