"""The MCP server: the declared operations as tools, over the service's client."""

import os

# FastMCP reads these as it is imported. It must not ask the network for updates, nor take settings from the `.env`
# of whichever project Claude was started in.
os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
os.environ["FASTMCP_ENV_FILE"] = os.devnull
