(namespace_declaration name: (_) @package)
(file_scoped_namespace_declaration name: (_) @package)
(class_declaration name: (_) @name) @def.class
(record_declaration name: (_) @name) @def.class
(struct_declaration name: (_) @name) @def.struct
(interface_declaration name: (_) @name) @def.interface
(enum_declaration name: (_) @name) @def.enum
(delegate_declaration name: (_) @name) @def.type
(method_declaration returns: (_) @type name: (_) @name) @def.function
(constructor_declaration name: (_) @name) @def.function
(local_function_statement name: (_) @name) @def.function
(property_declaration type: (_) @type name: (_) @name) @def.property
(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name))) @def.variable
(enum_member_declaration name: (_) @name) @def.variable
(base_list [(identifier) (qualified_name) (generic_name)] @base)
(primary_constructor_base_type type: (_) @base)

(parameter type: (_) @type name: (_) @local)
(foreach_statement type: (_) @type left: (identifier) @local)
(local_declaration_statement
  (variable_declaration
    type: (_) @type
    (variable_declarator name: (_) @local [(object_creation_expression) (invocation_expression)]? @value)))

(invocation_expression function: [(identifier) (generic_name)] @call)
(invocation_expression function: (member_access_expression expression: _ @receiver name: (_) @call))
(member_binding_expression name: (_) @call.loose)
(object_creation_expression type: (_) @call)
(field_declaration (variable_declaration type: [(identifier) (generic_name)] @use))
(parameter type: (identifier) @use)

(using_directive !name [(identifier) (qualified_name)] @import @import.all)
(using_directive name: (_) @import.alias (qualified_name qualifier: (_) @import name: (_) @import.name))
