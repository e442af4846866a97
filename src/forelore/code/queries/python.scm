(class_definition name: (identifier) @name) @def.class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(function_definition name: (identifier) @name return_type: (type)? @type) @def.function
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @def.type

(assignment left: (identifier) @name type: (type) @type) @def.variable
(assignment left: (identifier) @name !type right: (call function: (_) @type)) @def.variable
(assignment left: (identifier) @name !type) @def.variable
(assignment left: (pattern_list (identifier) @name)) @def.variable
(assignment
  left: (attribute object: (identifier) @_self attribute: (identifier) @name)
  type: (type)? @type
  right: [(call function: (_) @value) (identifier) @value]
  (#eq? @_self "self")) @def.attribute

(parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(default_parameter name: (identifier) @local)
(typed_parameter (identifier) @local type: (type) @type)
(typed_default_parameter name: (identifier) @local type: (type) @type)
(for_statement left: [(identifier) @local (pattern_list (identifier) @local)])
(for_in_clause left: [(identifier) @local (pattern_list (identifier) @local)])
(as_pattern (call function: (_) @type) alias: (as_pattern_target (identifier) @local))

(call function: (identifier) @call)
(call function: (attribute object: (_) @receiver attribute: (identifier) @call))
(decorator [(identifier) (attribute)] @call)

(import_statement name: (dotted_name) @import @import.alias)
(import_statement name: (aliased_import name: (_) @import alias: (_) @import.alias))
(import_from_statement module_name: (_) @import name: (dotted_name) @import.name)
(import_from_statement
  module_name: (_) @import
  name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import (wildcard_import) @import.all)
(call
  function: [(identifier) @_f (attribute attribute: (identifier) @_f)]
  arguments: (argument_list . (string (string_start) . (string_content) @import . (string_end)))
  (#any-of? @_f "import_module" "__import__"))
