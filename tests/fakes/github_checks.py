"""How the fake GitHub checks request bodies and words its refusals."""

from .forge import Refusal

BODY_LIMIT = 65_536
TOO_LONG = f"Body is too long (maximum is {BODY_LIMIT} characters)"


def error(status, message, **details):
    body = {"message": message, **details, "documentation_url": "https://docs.github.com/rest", "status": str(status)}
    return Refusal(status, body)


def not_found():
    return error(404, "Not Found")


def unprocessable(reason):
    """The review endpoints list plain strings where the others list objects."""
    return error(422, "Unprocessable Entity", errors=[reason])


def validation_failed(resource, field, reason):
    detail = {"resource": resource, "code": "custom", "field": field, "message": reason}
    return error(422, "Validation Failed", errors=[detail])


def checked(params, fields, required=()):
    """`fields` gives each name a type or a tuple of allowed values. None is never allowed."""
    if not isinstance(params, dict):
        raise error(422, f"Invalid request.\n\n{params!r} is not an object.")
    for name in required:
        if name not in params:
            raise error(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
    for name in fields.keys() & params.keys():
        value, allowed = params[name], fields[name]
        if not (value in allowed if isinstance(allowed, tuple) else type(value) is allowed):
            raise error(422, f"Invalid request.\n\nFor 'properties/{name}', {value!r} is not allowed.")
    return params


def checked_body(params, resource, may_be_blank=False):
    body = checked(params, {"body": str}, required=["body"])["body"]
    if len(body) > BODY_LIMIT:
        raise validation_failed(resource, "body", TOO_LONG)
    if not (body.strip() or may_be_blank):
        raise validation_failed(resource, "body", "Body cannot be blank")
    return body
