(package_clause (package_identifier) @package)
(function_declaration
  name: (_) @name
  result: [(parameter_list . (parameter_declaration type: (_) @type)) (_simple_type) @type]?) @def.function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  result: [(parameter_list . (parameter_declaration type: (_) @type)) (_simple_type) @type]?) @def.function
(type_spec name: (_) @name type: (struct_type)) @def.struct
(type_spec name: (_) @name type: (interface_type)) @def.interface
(type_spec name: (_) @name) @def.type
(type_alias name: (_) @name) @def.type
(method_elem name: (_) @name) @def.function
(field_declaration name: (_) @name type: (_) @type) @def.variable
(const_spec name: (identifier) @name) @def.variable
(var_spec name: (identifier) @name type: (_)? @type) @def.variable
(field_declaration !name type: (_) @base)
(interface_type (type_elem . [(type_identifier) (qualified_type)] @base .))

(parameter_declaration name: (identifier) @local type: (_) @type)
(short_var_declaration left: (expression_list (identifier) @local))
(short_var_declaration
  left: (expression_list . (identifier) @local)
  right: (expression_list . [
    (call_expression function: (_) @type)
    (composite_literal type: (_) @type)
    (unary_expression operand: (composite_literal type: (_) @type))
  ]))

(call_expression function: (identifier) @call)
(call_expression function: (selector_expression operand: (_) @receiver field: (_) @call))
(composite_literal type: [(type_identifier) (qualified_type)] @use)
(pointer_type [(type_identifier) (qualified_type)] @use)
(slice_type element: [(type_identifier) (qualified_type)] @use)
(parameter_declaration type: [(type_identifier) (qualified_type)] @use)
(field_declaration name: (_) type: [(type_identifier) (qualified_type)] @use)
(argument_list (selector_expression operand: (identifier)) @use)
(binary_expression (selector_expression operand: (identifier)) @use)
(expression_list (selector_expression operand: (identifier)) @use)

(import_spec !name path: (_) @import @import.alias)
(import_spec name: [(package_identifier) @import.alias (dot) @import.all (blank_identifier)] path: (_) @import)
