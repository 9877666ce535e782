"""By grammar, the kinds of node that play each role."""

_C_LIKE = {
    "operation": "binary_expression",
    "statement": "expression_statement",
    "if": "if_statement",
    "loop": "for_statement",
    "handler": "catch_clause finally_clause",
}
_JAVASCRIPT = _C_LIKE | {
    "call": "call_expression new_expression",
    "setting": "pair assignment_expression augmented_assignment_expression variable_declarator",
    "string": "template_string",
    "function": "function_declaration function_expression arrow_function method_definition",
}
KINDS = {
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "java": {
        **_C_LIKE,
        "call": "method_invocation object_creation_expression",
        "setting": "assignment_expression variable_declarator",
        "function": "method_declaration",
    },
    "csharp": {
        **_C_LIKE,
        "call": "invocation_expression object_creation_expression",
        "setting": "assignment_expression variable_declarator",
        "string": "interpolated_string_expression",
        "function": "method_declaration",
    },
    "php": {
        **_C_LIKE,
        "call": "function_call_expression member_call_expression scoped_call_expression",
        "setting": "assignment_expression array_element_initializer",
        "statement": "expression_statement echo_statement",
        "string": "encapsed_string",
        "function": "function_definition method_declaration",
    },
    "go": {
        **_C_LIKE,
        "call": "call_expression",
        "setting": "keyed_element assignment_statement short_var_declaration",
        "statement": "expression_statement assignment_statement",
        "handler": "",
        "function": "function_declaration method_declaration",
    },
    "kotlin": {
        "call": "call_expression",
        "operation": "additive_expression equality_expression comparison_expression conjunction_expression"
        " disjunction_expression",
        "setting": "property_declaration assignment",
        "string": "string_literal",
        "if": "if_expression",
        "handler": "catch_block finally_block",
        "function": "function_declaration",
    },
    "python": {
        "call": "call",
        "operation": "binary_operator boolean_operator comparison_operator",
        "setting": "keyword_argument assignment",
        "statement": "expression_statement",
        "string": "string concatenated_string",
        "if": "if_statement",
        "handler": "except_clause finally_clause",
        "function": "function_definition",
    },
    "ruby": {
        "call": "call subshell",
        "operation": "binary",
        "setting": "assignment pair",
        "string": "string",
        "if": "if elsif if_modifier unless unless_modifier",
        "function": "method singleton_method",
    },
    "rust": {
        "call": "call_expression macro_invocation",
        "operation": "binary_expression",
        "statement": "let_declaration",
        "if": "if_expression",
        "function": "function_item",
    },
    "bash": {
        "call": "command declaration_command",
        "test": "test_command",
        "pipe": "pipeline",
        "statement": "redirected_statement",
    },
    "hcl": {"setting": "attribute object_elem", "block": "block"},
    "yaml": {"setting": "block_mapping_pair"},
}
