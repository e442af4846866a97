(package_declaration [(identifier) (scoped_identifier)] @package)
(class_declaration name: (_) @name) @def.class
(record_declaration name: (_) @name) @def.class
(interface_declaration name: (_) @name) @def.interface
(annotation_type_declaration name: (_) @name) @def.interface
(enum_declaration name: (_) @name) @def.enum
(method_declaration type: (_) @type name: (_) @name) @def.function
(constructor_declaration name: (_) @name) @def.function
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @name)) @def.variable
(constant_declaration type: (_) @type declarator: (variable_declarator name: (_) @name)) @def.variable
(enum_constant name: (_) @name) @def.variable
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))

(formal_parameter type: (_) @type name: (_) @local)
(enhanced_for_statement type: (_) @type name: (_) @local)
(catch_formal_parameter (catch_type . (_) @type) name: (_) @local)
(spread_parameter (variable_declarator name: (_) @local))
(instanceof_expression right: (_) @type name: (_) @local)
(lambda_expression parameters: [(identifier) @local (inferred_parameters (identifier) @local)])
(type_parameter (type_identifier) @local)
(resource type: (_) @type name: (_) @local)
(local_variable_declaration
  type: (_) @type
  declarator: (variable_declarator name: (_) @local value: [(object_creation_expression) (method_invocation)]? @value))

(method_invocation object: (_)? @receiver name: (_) @call)
(object_creation_expression type: (_) @call)
(method_reference . (_) @receiver (identifier) @call .)
(field_access object: (_) @receiver field: (identifier) @use)
(scoped_type_identifier) @use
(annotation name: (scoped_identifier) @use)
(marker_annotation name: (scoped_identifier) @use)
[(identifier) (type_identifier)] @mention
[(import_declaration) (package_declaration) (module_declaration)] @skip
(element_value_pair key: (_) @skip)

(import_declaration (scoped_identifier) @import.tree .)
(import_declaration [(identifier) (scoped_identifier)] @import (asterisk) @import.all)
