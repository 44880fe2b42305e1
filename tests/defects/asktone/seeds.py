from dataclasses import replace

from support.seeding import Defects
from troth._json import decode_json_or_none, encode_json
from troth.spec._wire.requests import read_request

defects = Defects("asktone")


def misreading(promise):
    """`def defect(body)` changes a request's JSON in place before the server sees it."""

    def register(defect):
        async def misread(call, proceed):
            if isinstance(body := decode_json_or_none(call.request.body), dict):
                defect(body)
                request = replace(call.request, body=encode_json(body))
                call.inputs = read_request(call.world.spec, call.operation, request, {})
            return await proceed(call)

        misread.__name__ = defect.__name__
        return defects.middleware(promise)(misread)

    return register


def outcome(promise):
    """`def defect(outcome, call)` returns the fields of a call's outcome that it gets wrong."""

    def register(defect):
        def wrap(work_out):
            def wrong(call, answers):
                right = work_out(call, answers)
                return replace(right, **(defect(right, call) or {}))

            return wrong

        wrap.__name__ = defect.__name__
        return defects.patch(promise, "synthesize.work_out")(wrap)

    return register


def asked(call):
    body = decode_json_or_none(call.request.body)
    return body if isinstance(body, dict) else {}
