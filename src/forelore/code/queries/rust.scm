(function_item name: (_) @name return_type: (_)? @type) @def.function
(function_signature_item name: (_) @name return_type: (_)? @type) @def.function
(struct_item name: (_) @name) @def.struct
(union_item name: (_) @name) @def.struct
(enum_item name: (_) @name) @def.enum
(trait_item name: (_) @name) @def.trait
(type_item name: (_) @name type: (_) @type) @def.type
(mod_item name: (_) @name body: (_)) @def.module
(macro_definition name: (_) @name) @def.macro
(const_item name: (_) @name type: (_) @type) @def.variable
(static_item name: (_) @name type: (_) @type) @def.variable
(struct_item (field_declaration_list (field_declaration name: (_) @name type: (_) @type) @def.variable))
(impl_item type: (_) @name) @scope
(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))

(parameter pattern: (identifier) @local type: (_) @type)
(let_declaration pattern: (identifier) @local type: (_)? @type) @after
(closure_parameters (identifier) @local)
(for_expression pattern: (identifier) @local)
(tuple_pattern (identifier) @local)
(tuple_struct_pattern type: (_) (identifier) @local)
(ref_pattern (identifier) @local)
(reference_pattern (identifier) @local)
(mut_pattern (identifier) @local)
(shorthand_field_identifier) @local
(field_pattern pattern: (identifier) @local)
(let_declaration
  pattern: (identifier) @local
  !type
  value: [(call_expression) @type (try_expression) @type (field_expression) @type (reference_expression) @type (struct_expression name: (_) @type)])

(generic_function function: [(identifier) (scoped_identifier)] @call)
(generic_function function: (field_expression value: (_) @receiver field: (_) @call))
(macro_invocation macro: (_) @call)

(field_expression value: (_) @receiver field: (field_identifier) @access)
[(scoped_identifier) (scoped_type_identifier)] @access
; Also among a macro's arguments, which are bare tokens. Most assertions make their call there.
[(identifier) (type_identifier)] @mention
[(use_declaration) (extern_crate_declaration) (lifetime) (visibility_modifier)] @skip
(mod_item name: (_) @skip)
(enum_variant name: (_) @skip)
(attribute . (identifier) @skip)
(attribute . (_) @_path arguments: (_) @skip (#not-eq? @_path "derive"))

(use_declaration argument: (_) @import.tree)
(extern_crate_declaration name: (_) @import.tree alias: (_)? @import.alias)
(mod_item name: (_) @import.file !body)
