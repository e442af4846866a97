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
(resource type: (_) @type name: (_) @local)
(local_variable_declaration
  type: (_) @type
  declarator: (variable_declarator name: (_) @local value: [(object_creation_expression) (method_invocation)]? @value))

(method_invocation object: (_)? @receiver name: (_) @call)
(object_creation_expression type: (_) @call)
(method_reference . (_) @receiver (identifier) @call .)
(field_declaration type: [(type_identifier) (generic_type)] @use)
(formal_parameter type: (type_identifier) @use)

(import_declaration (scoped_identifier) @import.tree .)
(import_declaration [(identifier) (scoped_identifier)] @import (asterisk) @import.all)
