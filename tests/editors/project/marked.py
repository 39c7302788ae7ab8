LIMIT = 3
AFTER_A_COMMENT = """
# One.
flow one { out n: integer
  111 -> n
}"""
# language=flow
MARKED = """flow two {out n: integer
  222 -> n
}"""
FILLED_IN = f"""
flow three {{
  out n: integer
  {LIMIT} -> _
  333 -> n
}}"""
PROSE = "flow rate is 444 {a} second"
C = """
struct row {
  int cells[555];
};"""
