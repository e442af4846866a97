; Blocks are named as expressions refer to them: aws_s3_bucket.logs, var.region, module.network.
(block . (identifier) @_kind . (string_lit) @name . (string_lit) @name (#eq? @_kind "resource")) @def.resource
(block . (identifier) @name @_kind . (string_lit) @name . (string_lit) @name (#eq? @_kind "data")) @def.resource
(block . (identifier) @name @_kind . (string_lit) @name (#eq? @_kind "module")) @def.module
(block . (identifier) @name @_kind . (string_lit) @name (#eq? @_kind "output")) @def.output
(block . (identifier) @name @_kind . (string_lit) @name (#eq? @_kind "provider")) @def.provider
((block . (identifier) @_kind . (string_lit) @name (#eq? @_kind "variable")) @def.variable (#set! prefix "var."))
((block . (identifier) @_kind (body (attribute . (identifier) @name) @def.variable) (#eq? @_kind "locals"))
  (#set! prefix "local."))

((variable_expr) @use . (get_attr) @use (#not-eq? @use "data"))
((variable_expr) @use @_root . (get_attr) @use . (get_attr) @use (#any-of? @_root "data" "module"))

(block
  . (identifier) @_kind
  . (string_lit) @import.alias
  (body (attribute . (identifier) @_key (expression) @import))
  (#eq? @_kind "module")
  (#eq? @_key "source"))
