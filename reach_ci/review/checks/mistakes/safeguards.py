"""Protection that is switched off, or too weak to protect."""

from reach_ci.review.checks.mistakes import CODE, JS, JVM, ON, Mistake, Motif
from reach_ci.review.checks.mistakes.conditions import in_file, inside, later, no
from reach_ci.review.checks.mistakes.shell import SHELL_TLS_OFF, WORLD_WRITABLE

# Not behind a switch, nor replaced by a check of the program's own.
_ALWAYS = (
    no(inside("if")),
    no(inside("case")),
    no(in_file("VerifyConnection|VerifyPeerCertificate|checkServerIdentity")),
)
_FAST_HASH = (
    rf"""(?i)(?:{ON}(?:md5|sha1)(?:\.(?:sum|hexdigest|new|create|hashdata)|hex|::\w+)?\("""
    r"""|(?:\w+\s*\.)?(?:getInstance|createHash|hash)\(["'](?:md5|sha-?1)["'])"""
)
_GUESSABLE = (
    r"Math\.random\(|\brandom\.(?:choices?|randint|random|getrandbits|sample)\(|\b(?:mt_rand|uniqid)\("
    r"|(?<![\w.:])(?:rand|(?:new )?Random)\(|\bRandom\.(?:next|rand|Shared)"
)
_SECRET = r"(?i:token|secret|passw(?:or)?d|otp|session_?id|nonce|salt|api_?key|(?:reset|verification)_?code)"
_FOR_A_SECRET = inside("function", rf"[^({{]*{_SECRET}")

MISTAKES = (
    Mistake(
        "tls-off", "major", "TLS checks are switched off",
        "Anyone on the way can read and change this traffic. Trust the server's CA instead.",
        "verif unauthorized cert curl trusted hostkey strictssl",
        (
            Motif("go", "setting", rf"{ON}(?:InsecureSkipVerify\s*[:=]\s*true|HostKeyCallback\W+ssh\.Insecure)",
                  *_ALWAYS),
            Motif(JS, "setting", rf"""{ON}(?:(?:rejectUnauthorized|strictSSL)\s*[:=]\s*false"""
                  r"""|(?:env\[.)?NODE_TLS_REJECT_UNAUTHORIZED\W*=\s*["']?0)""", *_ALWAYS),
            Motif("python", "setting",
                  rf"{ON}(?:verify(?:_ssl|_certs)?\s*=\s*False|(?:verify_mode|cert_reqs)\s*=\s*ssl\.CERT_NONE)",
                  *_ALWAYS),
            Motif("python", "call", r"ssl\._create_unverified_context\(", *_ALWAYS),
            Motif("ruby", "setting",
                  rf"{ON}\w*verify_mode\s*(?::|=>?)\s*OpenSSL::SSL::VERIFY_NONE|ssl: \{{ verify: false",
                  *_ALWAYS),
            Motif("php", "call", r"curl_setopt\([^,]+,\s*CURLOPT_SSL_VERIFY(?:PEER|HOST),\s*(?i:false|0)", *_ALWAYS),
            Motif("php", "setting", r"""(?:CURLOPT_SSL_VERIFYPEER|["']verify(?:_peer)?["'])\s*=>\s*(?i:false|0)""",
                  *_ALWAYS),
            Motif("rust", "call", r".*\.(?P<at>danger_accept_invalid_\w+\(true|set_verify\(SslVerifyMode::NONE)\)$",
                  *_ALWAYS),
            Motif(JVM, "call",
                  r".*(?P<at>[hH]ostnameVerifier)\s*[({][^;{}]*(?:->\s*true|NoopHostnameVerifier|ALLOW_ALL)"
                  r"[^;{}]*[)}]$", *_ALWAYS),
            Motif(JVM, "function", r"[^{]*(?P<at>checkServerTrusted)\([^{]*(?:\{\s*(?://[^\n]*\s*)?\}|= Unit)$"
                  r"|[^{]*(?:boolean|fun) verify\([^)]*SSLSession[^{=]*(?:\{\s*return|=) true", *_ALWAYS),
            Motif("csharp", "setting",
                  rf"{ON}\w*Certificate\w*ValidationCallback\s*\+?=[^;]*(?:=>\s*true|return true|DangerousAccept)",
                  *_ALWAYS),
            Motif("bash", "call", rf"(?:sudo )?(?:{SHELL_TLS_OFF})"),
        ),
    ),
    Mistake(
        "unverified-token", "minor", "A token is accepted without its signature",
        "Anyone can forge one. Verify it, with a fixed list of algorithms.",
        "jwt unverified signedtokens validatelifetime insecure_disable",
        (
            Motif(CODE, "call", r"""(?i)jwt\.(?:decode|verify)\(.*(?:verify_signature["']: *False|["']none["']"""
                  rf"""|, nil, false|ignoreExpiration: true)|{ON}(?:ParseUnverified"""
                  rf"""|insecure_disable_signature\w+)\("""),
            Motif(JS, "call", r"jwt\.decode\(", no(in_file(r"[vV]erify\("))),
            Motif("csharp", "setting", rf"{ON}(?:RequireSignedTokens|ValidateLifetime) = false"),
        ),
    ),
    Mistake(
        "fixed-key", "minor", "Tokens are signed with a key that is in the code",
        "Whoever reads it can forge one. Load the key at run time.",
        "jwt signedstring hmac",
        (Motif(CODE, "call", r"""(?i)(?:jwt(?:\.|::)(?:sign|verify|encode|decode)\((?:\{[^{}]*\}|[\w$.]+),\s*"""
               rf"""|{ON}(?:SignedString\(\[\]byte|Algorithm\.HMAC\d+)\()["'][^"'$#]+["']"""),),
    ),
    Mistake(
        "weak-secret", "minor", "A secret is made or kept with a weak function",
        "Use the system's secure random source for tokens, and Argon2, scrypt or bcrypt for passwords.",
        "md5 sha1 sha-1 rand uniqid .next",
        (
            Motif(CODE, "call", rf"{_FAST_HASH}.*passw(?:or)?d"),
            Motif(CODE, "call", _FAST_HASH, inside("function", r"[^{\n]*(?i:passw(?:or)?d)")),
            Motif(CODE, "setting", rf"(?:va[lr] )?[\w$.@>-]*{_SECRET}\s*:?=[^;\n]*(?:{_GUESSABLE})"),
            Motif(CODE, "call", _GUESSABLE, _FOR_A_SECRET),
            Motif(f"{JVM} csharp", "call", r"(?P<it>\w+)\.[nN]ext\w*\(", _FOR_A_SECRET,
                  in_file(r"<it> = (?:new )?Random\(|\bRandom <it> = new\(")),
            Motif("go", "call", r"rand\.\w+\(", _FOR_A_SECRET, in_file('\n(?:import)?\\s*"math/rand')),
            Motif(f"{JVM} csharp", "setting", rf"(?:va[lr] )?\w*{_SECRET} = [^;]*?(?P<it>\w+)\.[nN]ext",
                  in_file(r"<it> = (?:new )?Random\(")),
        ),
    ),
    Mistake(
        "weak-cipher", "minor", "A broken cipher or protocol",
        "It no longer protects the data. Use AES-GCM, keys of 2048 bits for RSA, and TLS 1.2 or later.",
        "des rc4 ecb aes cipher tls ssl 1024 512",
        (
            Motif(CODE, "call", rf"""{ON}(?:Cipher\.(?:getInstance|new)|createCipheriv)\(["'](?i:des|rc[24]|blowfish"""
                  r"""|aes["']|aes[\w/-]*ecb)|crypto\.createCipher\(|(?:des|rc4)\.New\w*Cipher\("""
                  r"""|(?:Triple)?DES\.(?:Create|new)\("""
                  r"""|AES\.new\(.*MODE_ECB|modes\.ECB\(|openssl_encrypt\(.*(?i:-ecb|["']des|["']rc4)"""
                  r"""|SSLContext\.getInstance\("(?:SSLv?\d?|TLSv1|TLSv1\.1)"|(?i:rsa)\.\w*(?i:generate"""
                  r"""|create)\w*\(.*\b(?:512|1024)\b"""),
            Motif(f"{CODE} hcl", "setting",
                  rf"{ON}(?:Mode = CipherMode\.ECB|(?i:min\w*version|ssl_version|\w*Protocols?)"
                  r"""\s*[:=]\s*["':]?[\w.]*(?i:ssl_?v?3|tls_?v?(?:1|1[._]?[01]))\b(?!\.\d))"""),
        ),
    ),
    Mistake(
        "guard-off", "minor", "A protection is switched off",
        "It is there to keep strangers out. Leave it on, or narrow the exception.",
        "csrf authenticity forgery origin httponly secure debug entit noent dtd hostkey autoadd autoescape "
        "nodeintegration factory",
        (
            Motif(JVM, "call", r".*\.(?P<at>csrf)(?:\(\)\s*\.disable\(\)|\s*[({][^;{}]{0,50}disable(?:\(\))?\s*[)}])$",
                  no(later("STATELESS"))),
            Motif("ruby", "call", r"skip_before_action :verify_authenticity_token$|skip_forgery_protection$",
                  no(in_file("(?i)api|webhook"))),
            Motif(CODE, "call",
                  r"""(?is)(?=.*credentials(?:\(|: *|= ?)?(?:true|\(\)))(?:cors|\w+\.add_middleware|[\w\s.()]*allow)"""
                  r""".*?(?P<at>origins?\W+\*|origin: true|AnyOrigin)"""),
            Motif(CODE, "setting",
                  rf"(?i){ON}(?:\w*cookie_)?http_?only\s*[:=]\s*false|autoescape=False|nodeIntegration: true"
                  rf"|{ON}DtdProcessing = DtdProcessing\.Parse|resolve_entities=True"),
            Motif("python", "call", r"app\.run\(.*debug=True|(?:paramiko\.)?AutoAddPolicy\("),
            Motif(f"{JVM} php", "call", rf'{ON}setFeature\(.*(?:external-\w+-entities", true|doctype-decl", false)'
                  rf"|{ON}(?:simplexml_load_\w+|loadXML)\(.*LIBXML_NOENT"),
            Motif("bash", "call", r"(?:ssh|scp|rsync) .*StrictHostKeyChecking[= ]no"),
            Motif(JVM, "call", r"(?:DocumentBuilder|SAXParser|XMLInput)Factory\.newInstance\(\)$",
                  no(in_file(r"set(?:Feature|Property|Attribute)"))),
        ),
    ),
    Mistake(
        "logged-secret", "minor", "A password is written to the log",
        "Logs are kept long and read widely. Leave it out.",
        "password secret api_key apikey",
        (Motif(CODE, "call", r"""(?:console|_?(?i:log(?:ger|ging)?)|Rails\.logger)\.(?i:log\w*|info|debug|warn\w*"""
               r"""|error|print\w*|[die])"""
               r"""[( ].*(?:(?:["'`]\s*[,+]|\w,) |[$#]\{|\{(?=[a-z])|\$)[\w.]*(?i:password|client_?secret"""
               r"""|api_?key)\s*(?:[,)}]|"\))"""),),
    ),
    Mistake(
        "world-writable", "minor", "Files that anyone may write",
        "Any user of the machine can replace them. Give them to the user who needs them.",
        "chmod 777",
        (
            Motif("bash", "call", rf"(?:sudo )?{WORLD_WRITABLE}"),
            Motif(CODE, "call", rf"{ON}(?:[cC]hmod(?:Sync|_R)?|WriteFile|OpenFile|from_mode|set_mode)\(.*\b0o?777\b"),
        ),
    ),
)  # fmt: skip
