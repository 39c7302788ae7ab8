// Numbers as people read them.

export const count = (amount) => amount.toLocaleString("en");

export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 0.9995)
    return `${(seconds * 1000).toFixed(seconds && seconds < 0.00995 ? 1 : 0)} ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** A total that lacks a model's price has none either. */
export function money({ cost, unpriced }) {
  if (unpriced.length) return "no price";
  if (cost > 0 && cost < 0.000001) return "under $0.000001";
  return `$${cost.toFixed(cost === 0 || cost >= 1 ? 2 : cost >= 0.01 ? 4 : 6)}`;
}

/** The sum of a trace's `usage` records, in the form that the server gives for a turn. */
export function total(requests) {
  const sum = (field) => requests.reduce((amount, each) => amount + (each[field] ?? 0), 0);
  return {
    requests: requests.length,
    input: sum("input_tokens"),
    output: sum("output_tokens"),
    cost: sum("cost"),
    unpriced: [...new Set(requests.filter((each) => each.cost === null).map((each) => each.model))],
  };
}

export const codeWords = (code) => code.toLowerCase().replaceAll("_", " ");
