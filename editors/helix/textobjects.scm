(flow
  body: (block) @function.inside) @function.around

(struct
  body: (block) @class.inside) @class.around

(argument) @parameter.inside @parameter.around

(comment) @comment.inside

(comment)+ @comment.around
