; Added to the patterns of C.
(class_specifier name: (_) @name body: (_)) @def.class
(alias_declaration name: (_) @name) @def.type
(field_declaration
  type: (_) @type
  declarator: [
    (function_declarator declarator: (field_identifier) @name)
    (_ (function_declarator declarator: (field_identifier) @name))
  ]) @def.prototype
(namespace_definition name: (_) @package)
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)

(call_expression function: [(qualified_identifier) (template_function)] @call)
(new_expression type: (_) @call)
