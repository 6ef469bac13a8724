"""`vault-sync mcp`."""

from argparse import Namespace

from mcp_server.link import ServiceLink


def serve(options: Namespace) -> None:
    link = ServiceLink(options.vault)
    link.warm_up()  # The service starts while FastMCP is being imported, which takes longer.
    from mcp_server.server import run

    run(link)
