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
(type_alias name: (_) @name type: (_) @type) @def.type
(method_elem name: (_) @name) @def.function
(field_declaration name: (_) @name type: (_) @type) @def.variable
(const_spec name: (identifier) @name) @def.variable
(var_spec name: (identifier) @name type: (_)? @type) @def.variable
(field_declaration !name type: (_) @base)
(interface_type (type_elem . [(type_identifier) (qualified_type)] @base .))

(type_spec name: (_) @name type: [(type_identifier) (qualified_type) (slice_type) (map_type)] @type) @def.type
(var_spec
  name: (identifier) @name
  !type
  value: (expression_list . [(call_expression function: (_) @type) (composite_literal type: (_) @type) (unary_expression operand: (composite_literal type: (_) @type))])) @def.variable

(func_literal) @closure
(parameter_declaration name: (identifier) @local type: (_) @type)
(variadic_parameter_declaration name: (identifier) @local type: (_) @type)
(type_parameter_declaration name: (identifier) @local)
(short_var_declaration left: (expression_list (identifier) @local) right: (_) @after)
(short_var_declaration
  left: (expression_list . (identifier) @local)
  right: (expression_list . [
    (call_expression function: (_) @type)
    (composite_literal type: (_) @type)
    (unary_expression operand: [(composite_literal type: (_) @type) (identifier) @type (selector_expression) @type])
    (type_assertion_expression type: (_) @type)
    (selector_expression) @type
    (index_expression) @type
    (identifier) @type
    (slice_expression operand: (_) @type)
  ]))
(short_var_declaration
  left: (expression_list . (identifier) @local)
  right: (expression_list . (call_expression function: (identifier) @_f arguments: (argument_list . (_) @type)))
  (#any-of? @_f "make" "new" "append"))
(range_clause left: (expression_list . (identifier) @local) right: (_) @after)
(range_clause left: (expression_list (_) . (identifier) @local) right: (_) @type)
(receive_statement left: (expression_list (identifier) @local) right: (_) @after)
(type_switch_statement alias: (expression_list (identifier) @local) value: (_) @after)

(selector_expression operand: (_) @receiver field: (_) @access)
(qualified_type) @use
[(identifier) (type_identifier)] @mention
; The key of a literal is a field, unless the literal is seen to be a map or an array.
(keyed_element . (literal_element (identifier) @skip))
(composite_literal
  type: [(map_type) (array_type) (implicit_length_array_type) (slice_type)]
  body: (literal_value (keyed_element . (literal_element (identifier) @use.always))))

(import_spec !name path: (_) @import @import.alias)
(import_spec name: [(package_identifier) @import.alias (dot) @import.all (blank_identifier)] path: (_) @import)
