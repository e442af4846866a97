(class_heritage [(identifier) (member_expression)] @base)
(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @def.function
(field_definition property: (_) @name value: (new_expression constructor: (_) @type)?) @def.variable
(formal_parameters [(identifier) @local (assignment_pattern left: (identifier) @local)])
