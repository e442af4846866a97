(create_table (object_reference name: (_) @name)) @def.table
(create_view (object_reference name: (_) @name)) @def.view
(create_materialized_view (object_reference name: (_) @name)) @def.view
(create_function (keyword_function) . (object_reference name: (_) @name)) @def.function
(create_procedure (object_reference name: (_) @name)) @def.function
(create_trigger . (_)* . (object_reference name: (_) @name) . [(keyword_before) (keyword_after) (keyword_instead)]) @def.trigger
(create_type (object_reference name: (_) @name)) @def.type
(create_index column: (_) @name) @def.index
(create_table (column_definitions (column_definition name: (_) @name) @def.column))

(invocation (object_reference name: (_) @call))
(create_trigger [(keyword_function) (keyword_procedure)] . (object_reference name: (_) @call))
(relation (object_reference name: (_) @use))
(from (object_reference name: (_) @use))
(insert (object_reference name: (_) @use))
(alter_table (object_reference name: (_) @use))
(_ [(keyword_references) (keyword_on)] . (object_reference name: (_) @use))
