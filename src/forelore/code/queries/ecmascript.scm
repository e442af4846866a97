; What JavaScript and TypeScript share.
(class_declaration name: (_) @name) @def.class
(function_declaration name: (_) @name) @def.function
(generator_function_declaration name: (_) @name) @def.function
(class_body (method_definition name: (_) @name) @def.function)
(variable_declarator value: (object (method_definition name: (_) @name) @def.function))
(variable_declarator
  value: (object
    (pair key: (property_identifier) @name value: [(arrow_function) (function_expression)])
      @def.function))
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @def.function
(variable_declarator name: (identifier) @name value: (class)) @def.class
(assignment_expression
  left: (member_expression object: (_) @owner property: (_) @name)
  right: [(arrow_function) (function_expression)]) @def.function
(assignment_expression
  left: (member_expression object: (this) property: (_) @name)
  right: [(new_expression constructor: (_) @value) (identifier) @value]) @def.attribute
(export_statement "default" @name value: [(arrow_function) (function_expression)]) @def.function
(export_statement "default" @name value: (class)) @def.class
(export_statement
  value: (call_expression
    arguments: (arguments . [
      (function_expression name: (_) @name)
      (call_expression arguments: (arguments . (function_expression name: (_) @name)))
    ]))) @def.function
; Stored anchors name what is inside these without them.
(assignment_expression
  left: (member_expression) @_place
  right: (call_expression arguments: (arguments . (function_expression name: (_) @name)))
  (#eq? @_place "module.exports")) @def.function @transparent
(assignment_expression
  left: (member_expression) @_place
  right: (class name: (_) @name)
  (#eq? @_place "module.exports")) @def.class @transparent

(variable_declarator
  name: (identifier) @name
  value: [(new_expression constructor: (_) @type) (call_expression function: (_) @type)]) @def.variable
(variable_declarator name: (identifier) @name) @def.variable
(arrow_function parameter: (identifier) @local)
(for_in_statement left: (identifier) @local)
(array_pattern (identifier) @local)
(arrow_function) @closure
(function_expression) @closure

(call_expression function: (identifier) @call)
(call_expression function: (member_expression object: (_) @receiver property: (_) @call))
(new_expression constructor: [(identifier) (member_expression)] @call)
(decorator (identifier) @call)

(import_statement source: (_) @import)
(import_statement (import_clause (identifier) @import.default) source: (_) @import)
(import_statement (import_clause (namespace_import (identifier) @import.alias)) source: (_) @import)
(import_statement
  (import_clause (named_imports (import_specifier name: _ @import.name alias: _? @import.alias)))
  source: (_) @import)
(export_statement
  (export_clause (export_specifier name: _ @import.name alias: _? @import.alias))
  source: (_) @import)
(export_statement source: (_) @import)
(export_statement "*" @import.all source: (_) @import)
(export_statement (namespace_export "as" . _ @import.alias) source: (_) @import)
(call_expression
  function: [(import) (identifier)] @_f
  arguments: (arguments [(string) (template_string)] @import)
  (#any-of? @_f "import" "require"))
(variable_declarator
  name: [
    (identifier) @import.alias
    (object_pattern (shorthand_property_identifier_pattern) @import.name)
    (object_pattern (pair_pattern key: (_) @import.name value: (identifier) @import.alias))
  ]
  value: [
    (call_expression function: (identifier) @_f arguments: (arguments . (string) @import))
    (await_expression (call_expression function: (import) @_f arguments: (arguments . (string) @import)))
  ]
  (#any-of? @_f "import" "require"))
(variable_declarator
  name: (identifier) @import.alias
  value: (member_expression
    object: (call_expression function: (identifier) @_f arguments: (arguments . (string) @import))
    property: (_) @import.name)
  (#eq? @_f "require"))
; `const Page = lazy(() => import("./Page"))`
(variable_declarator
  name: (identifier) @import.default
  value: (call_expression
    arguments: (arguments . (arrow_function
      body: (call_expression function: (import) arguments: (arguments (string) @import))))))

(export_statement "default" [value: (_) @export declaration: (_ name: (_) @export)])
(export_statement (export_clause (export_specifier name: (_) @export alias: _ @export.alias)) !source)
(assignment_expression
  left: (member_expression) @export.place
  right: (_) @export
  (#match? @export.place "^(module[.]exports$|(module[.])?exports[.])"))
