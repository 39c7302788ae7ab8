GREETING = "flow of words"
SOURCE = """
    flow titles {
      in  question: string required "What to look up."
      out names:    string stream
      out found:    integer

      search = run web-search(query: question)
      search.hits | first 3 | map it.title -> names
      len("😀") + search.totl -> found
    }
"""
AFTER = None
