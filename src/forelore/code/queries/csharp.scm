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
    (variable_declarator name: (_) @local [(object_creation_expression) (invocation_expression) (member_access_expression) (await_expression)]? @value)))
(using_statement
  (variable_declaration
    type: (_) @type
    (variable_declarator name: (_) @local [(object_creation_expression) (invocation_expression)]? @value)))
(declaration_expression type: (_) @type name: (_) @local)
(declaration_pattern type: (_) @type name: (_) @local)
(catch_declaration type: (_) @type name: (_) @local)
(implicit_parameter) @local
(parameter !type name: (_) @local)
(type_parameter name: (_) @local)

(invocation_expression function: [(identifier) (generic_name)] @call)
(invocation_expression function: (member_access_expression expression: _ @receiver name: (_) @call))
(member_binding_expression name: (_) @call.loose)
(object_creation_expression type: (_) @call)
(attribute name: (_) @use.attribute)
(member_access_expression expression: _ @receiver name: (_) @use)
(qualified_name) @use
(generic_name) @use
(identifier) @mention
(generic_name (identifier) @skip)
(using_directive) @skip
(argument name: (_) @skip)
(tuple_element name: (_) @skip)
(initializer_expression (assignment_expression left: (identifier) @skip))
(anonymous_object_creation_expression (identifier) @skip . "=")
(namespace_declaration name: (_) @skip)
(file_scoped_namespace_declaration name: (_) @skip)

(using_directive "global"? @import.global !name [(identifier) (qualified_name) (generic_name)] @import @import.all)
(using_directive "global"? @import.global name: (_) @import.alias (qualified_name qualifier: (_) @import name: (_) @import.name))
