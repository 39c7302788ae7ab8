const tagged = flow`flow one {out n: integer
  111 -> n
}`;
// language=flow
const marked = `flow two {out n: integer
  222 -> n
}`;
const filledIn = `
flow three {
  out n: integer
  ${limit} -> _
  333 -> n
}`;
const prose = `flow rate is 444 {a} second`;
const c = `
struct row {
  int cells[555];
};`;
