"""Mistakes in Terraform, and in the YAML of containers and pipelines."""

from reach_ci.review.checks.mistakes import Mistake, Motif
from reach_ci.review.checks.mistakes.conditions import earlier, inside, no, parent

_ADMIN_PORT = r"(?:22|3389|3306|5432|1433|6379|9200|27017)\b"
_ANYWHERE = r'"(?:0\.0\.0\.0/0|::/0)"'
# The block that holds it at the top of the file, up to here.
_IN_BLOCK = r"(?:\A|\n)(?:resource|data|module) (?:(?!\n\}).)*"

MISTAKES = (
    Mistake(
        "open-to-all", "major", "Open to the whole internet",
        "Anyone can reach this data or port. Name who needs it.",
        "public 0.0.0.0/0 ::/0 source_address_prefix",
        (
            Motif("hcl", "setting", r'acl\s*=\s*"public-read-write"|publicly_accessible\s*=\s*true'),
            Motif("hcl", "setting", rf"\w*cidr\w*\s*=.*{_ANYWHERE}", inside(
                "block", r'(?:ingress|resource "aws_\w*(?:security_group|ingress)_rule")(?![^}]*"egress")'
                rf'[^}}]*(?:from_port\s*=\s*{_ADMIN_PORT}|to_port\s*=\s*65535|protocol\s*=\s*"-1")')),
            Motif("hcl", "setting", rf'source_(?:ranges\s*=.*{_ANYWHERE}|address_prefix\s*=\s*"(?:\*|Internet)")',
                  inside(
                "block", rf'(?!.*(?i:\bdeny\b)).*(?:ports|destination_port_range)\s*=[^\n]*"{_ADMIN_PORT}')),
        ),
    ),
    Mistake(
        "wide-grant", "minor", "A very wide grant",
        "One flaw then gives away everything. Grant only what is used.",
        'public * privilege write-all docker.sock allusers administratoraccess roles/owner hostpid',
        (
            Motif("hcl", "setting",
                  r'acl\s*=\s*"public-read"|"?(?:actions|Action|Principal|identifiers)"?\s*[=:]\s*\[?"\*"'
                  r'|members?\s*=.*"allUsers"|policy_arn\s*=.*/AdministratorAccess"|role\s*=\s*"roles/owner"',
                  no(parent(r'(?s).*(?i:"deny"|condition)'))),
            Motif("hcl", "setting", r"(?:block_public_\w+|restrict_public_buckets)\s*=\s*false"),
            Motif("yaml", "setting", r"(?:privileged|allowPrivilegeEscalation|hostPID): true|permissions: write-all"),
        ),
    ),
    Mistake(
        "unprotected-data", "minor", "Data is left without protection",
        "It is stored or sent in the clear, shown in every plan, or deleted with no copy. Switch the protection on.",
        "encrypt https_ sensitive password skip_final",
        (
            Motif("hcl", "setting", r"(?:\w*encrypt\w*|\w*https_(?:traffic_)?only\w*)\s*=\s*false"),
            Motif("hcl", "block", r'output "\w*password" \{(?!.*sensitive\s*=\s*true).*(?P<at>value)'),
            Motif("hcl", "setting", r"skip_final_snapshot\s*=\s*true", inside("block", r"resource.*(?i:prod)")),
        ),
    ),
    Mistake(
        "terraform", "major", "Terraform cannot use this",
        "Check it against its block: `each` needs `for_each`, `count.index` needs `count`, a block takes only one of "
        "them, a reference takes no quotes, and a value must be valid for its type.",
        'each count "var. "local. "module. .id" .arn" cidr default',
        (
            Motif("hcl", "setting", r"[^\n]*\beach\.(?:key|value)", earlier(rf"{_IN_BLOCK}\Z"),
                  no(inside("block", r"(?!resource|data|module)|.*(?:for_each|for each)|.{1400}"))),
            Motif("hcl", "setting", r"[^\n]*\bcount\.index", earlier(rf"{_IN_BLOCK}\Z"),
                  no(inside("block", r"(?!resource|data|module)|.*\bcount\s*=|.{1400}"))),
            Motif("hcl", "block", r"(?:resource|data|module) (?=.*\n  count\s*=).*\n  (?P<at>for_each)\s*="),
            Motif("hcl", "setting",
                  r'(?!description|default)\w+\s*=\s*"(?:(?:var|local)\.\w+|aws_\w+\.\w+\.(?:id|arn))"$'),
            Motif("hcl", "setting",
                  r'\w*cidr\w*\s*=.*"(?:[\d.]+/(?:3[3-9]|[4-9]\d)"|(?:\d+\.)*(?:25[6-9]|2[6-9]\d|[3-9]\d\d)[./])'),
            Motif("hcl", "block", r'variable (?=.*\n  type\s*= (?:number|bool|list|map'
                  r'|set)\b).*\n  (?P<at>default)\s*= "(?!true|false)[A-Za-z]'),
        ),
    ),
    Mistake(
        "cut-version", "major", "YAML reads this version as a number",
        "It loses its last zero, so 3.10 becomes 3.1. Put it in quotes.",
        "version python",
        (Motif("yaml", "setting", r"(?:python|go|ruby|php)(?:-version)?: (?:\[[^\]]*?(?<=[\[ ]))?\d\.\d0(?=[,\]]|$)"),),
    ),
)  # fmt: skip
