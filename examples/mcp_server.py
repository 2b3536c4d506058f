"""The MCP server that mcp_tools.py starts."""

from mcp.server import MCPServer

server = MCPServer("warehouse")
STOCK = {"bolts": 420, "washers": 75}


@server.tool()
def count_stock(item: str) -> str:
    """Count how many of an item are in stock."""
    return f"{STOCK.get(item.lower(), 0)} {item} in stock"


if __name__ == "__main__":
    server.run()
