"""The demo's provider of texts. It answers as Twilio does, and puts each text in Mailpit."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import uuid4

import httpx2
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cli import web_server
from cli.stack import ports
from nhip.config.sms import Sms

DOMAIN = "texts.example"
ACCOUNT = "AC" + "0" * 32


@asynccontextmanager
async def provider(mailpit_url: str) -> AsyncIterator[Sms]:
    """Serves it on loopback for as long as the block lasts, and gives its `[sms]`."""

    async def take(request: Request) -> Response:
        form = await request.form()
        mail = {
            "From": {"Email": f"school@{DOMAIN}", "Name": "Text message"},
            "To": [{"Email": f"{form['To']}@{DOMAIN}"}],
            "Subject": f"Text to {form['To']}",
            "Text": form["Body"],
        }
        (await mailpit.post("/api/v1/send", json=mail)).raise_for_status()
        return JSONResponse({"sid": f"SM{uuid4().hex}", "status": "queued"}, 201)

    app = Starlette(routes=[Route(f"/2010-04-01/Accounts/{ACCOUNT}/Messages.json", take, methods=["POST"])])
    async with httpx2.AsyncClient(base_url=mailpit_url, trust_env=False, timeout=15) as mailpit:
        with ports.listen(ports.HOST, None) as listener:
            url, stop = f"http://{ports.HOST}:{listener.getsockname()[1]}", asyncio.Event()
            serving = asyncio.create_task(web_server.serve(app, listener, stop))
            try:
                yield Sms(
                    provider="twilio",
                    url=url,
                    account=ACCOUNT,
                    token=secrets.token_hex(),
                    sender="+12025550100",
                    per_minute=600,
                )
            finally:
                stop.set()
                await serving
