// VS Code expands `${...}` in a launch configuration, and some variables run commands. It has no
// escape, but leaves an unknown variable alone, so `${dollar}` is ours for the sign itself.

const DOLLAR = "${dollar}";

export function escaped<T>(value: T): T {
  return JSON.parse(JSON.stringify(value).replaceAll("${", () => `${DOLLAR}{`));
}

export function unescaped<T>(value: T): T {
  return JSON.parse(JSON.stringify(value).replaceAll(DOLLAR, () => "$"));
}
