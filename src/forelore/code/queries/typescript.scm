(abstract_class_declaration name: (_) @name) @def.class
(interface_declaration name: (_) @name) @def.interface
(enum_declaration name: (_) @name) @def.enum
(type_alias_declaration name: (_) @name) @def.type
(internal_module name: (_) @name) @def.module
(function_signature name: (_) @name) @def.function
(abstract_method_signature name: (_) @name) @def.function
(interface_body (method_signature name: (_) @name) @def.function)
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @def.function
(public_field_definition
  name: (_) @name
  type: (type_annotation (_) @type)?
  value: (new_expression constructor: (_) @value)?) @def.variable
(required_parameter
  [(accessibility_modifier) "readonly"]
  pattern: (identifier) @name
  type: (type_annotation (_) @type)) @def.attribute

; These add a type to what the shared patterns define.
(function_declaration name: (_) @name return_type: (type_annotation (_) @type)) @def.function
(class_body (method_definition name: (_) @name return_type: (type_annotation (_) @type)) @def.function)
(variable_declarator name: (identifier) @name type: (type_annotation (_) @type)) @def.variable

(required_parameter pattern: (identifier) @local type: (type_annotation (_) @type)?)
(optional_parameter pattern: (identifier) @local type: (type_annotation (_) @type)?)
(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(import_require_clause (identifier) @import.alias source: (_) @import)
(export_statement "=" (_) @export)
