(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))
    (_ (_ (function_declarator declarator: (_) @name)))
  ]) @def.function
(struct_specifier name: (_) @name body: (_)) @def.struct
(union_specifier name: (_) @name body: (_)) @def.struct
(enum_specifier name: (_) @name body: (_)) @def.enum
(type_definition
  declarator: [
    (type_identifier) @name
    (pointer_declarator declarator: (type_identifier) @name)
    (function_declarator (parenthesized_declarator (pointer_declarator (type_identifier) @name)))
  ]) @def.type
(preproc_function_def name: (_) @name) @def.macro
(preproc_def name: (_) @name value: (_)) @def.variable
(field_declaration
  type: (_) @type
  declarator: [(field_identifier) @name (_ (field_identifier) @name .) (array_declarator declarator: (field_identifier) @name)]) @def.variable
(declaration
  type: (_) @type
  declarator: [
    (identifier) @name
    (pointer_declarator declarator: (identifier) @name)
    (array_declarator declarator: (identifier) @name)
    (init_declarator declarator: [(identifier) @name (pointer_declarator (identifier) @name) (_ . (identifier) @name)] value: (call_expression)? @value)
  ]) @def.variable
(parameter_declaration type: (_) @type declarator: [(identifier) @local (_ (identifier) @local)])

(call_expression function: (identifier) @call)
(call_expression function: (field_expression argument: (_) @receiver field: (_) @call))

(preproc_include path: (_) @import @import.all)
