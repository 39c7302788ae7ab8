const greeting = `flow of words`;
export const source = `
  flow scores {
    in  question: string required "What to look up."
    out marks:    number stream
    out found:    integer

    search = run web-search(query: question)
    search.hits | first 3 | map it.score -> marks
    search.totl -> found
  }
`;
export const after = null;
