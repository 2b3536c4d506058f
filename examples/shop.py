"""An agent over a small SQLite shop. Each tool has a few examples, and the one that cannot be undone needs approval.

python examples/shop.py [MODEL]            answers three requests
python examples/shop_check.py [MODEL]      checks the thirty in shop_requests.jsonl
"""

import sqlite3
import sys
import threading
from typing import Any

from rawcall import Agent, Emulator, Tool
from rawcall.agent import ToolResult

DATA = """
CREATE TABLE products (name TEXT PRIMARY KEY, price REAL, stock INTEGER);
CREATE TABLE orders (number INTEGER PRIMARY KEY, customer TEXT, product TEXT, quantity INTEGER, status TEXT);
INSERT INTO products VALUES ('kettle', 35, 14), ('toaster', 48, 6), ('blender', 79, 23), ('teapot', 19, 41);
INSERT INTO orders VALUES
    (1041, 'Tom Becker', 'kettle', 1, 'shipped'), (1042, 'Aiko Mori', 'blender', 2, 'packing'),
    (1043, 'Tom Becker', 'teapot', 4, 'packing'), (1044, 'Lena Fischer', 'toaster', 1, 'delivered'),
    (1045, 'Omar Haddad', 'kettle', 3, 'packing');
"""


class Shop:
    def __init__(self) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.executescript(DATA)
        self._lock = threading.Lock()  # the calls of one turn run in threads

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._database:
            return self._database.execute(sql, values).fetchall()

    @property
    def tools(self) -> list[Tool]:
        safe = (self.check_product, self.list_orders, self.order_status, self.place_order)
        return [*map(Tool, safe), Tool(self.cancel_order, needs_approval=True)]

    def check_product(self, product: str) -> str:
        """Get the price of a product and how many are in stock.

        Examples:
            "How much is a frying pan?" -> check_product(product="frying pan")
            "Do we have any mugs left?" -> check_product(product="mug")
            "Thanks, that's all." -> no call
        """
        name, price, stock = self._product(product)
        return f"A {name} costs {price:g} euros, and {stock} are in stock."

    def list_orders(self, customer: str) -> str:
        """List the orders of a customer.

        Examples:
            "What has Ivan Petrov bought?" -> list_orders(customer="Ivan Petrov")
            "Find the orders of Sara Lund" -> list_orders(customer="Sara Lund")
        """
        rows = self.query("SELECT number, quantity, product FROM orders WHERE customer = ? COLLATE NOCASE", customer)
        listed = " and ".join(f"order {number} ({quantity} {product})" for number, quantity, product in rows)
        return f"{customer} has {listed or 'no orders'}."

    def order_status(self, order_number: int) -> str:
        """Get the status of one order.

        Examples:
            "Where is order 2210?" -> order_status(order_number=2210)
            "Has 3307 been sent yet?" -> order_status(order_number=3307)
        """
        return f"The status of order {order_number} is: {self._status(order_number)}."

    def place_order(self, customer: str, product: str, quantity: int) -> str:
        """Place a new order for a customer.

        Examples:
            "Order two mugs for Sara Lund" -> place_order(customer="Sara Lund", product="mug", quantity=2)
            "Ivan Petrov wants to buy a whisk" -> place_order(customer="Ivan Petrov", product="whisk", quantity=1)
        """
        name, _, stock = self._product(product)
        if not 0 < quantity <= stock:
            raise ValueError(f"the quantity must be from 1 to {stock}, which is all the stock")
        self.query("UPDATE products SET stock = stock - ? WHERE name = ?", quantity, name)
        insert = "INSERT INTO orders VALUES (NULL, ?, ?, ?, 'packing') RETURNING number"
        return f"Placed order {self.query(insert, customer, name, quantity)[0][0]}: {quantity} {name} for {customer}."

    def cancel_order(self, order_number: int) -> str:
        """Cancel an order.

        Examples:
            "Cancel order 2210" -> cancel_order(order_number=2210)
            "Call off 3307, they changed their mind" -> cancel_order(order_number=3307)
            "Do not cancel order 2210" -> no call
        """
        if (status := self._status(order_number)) != "packing":
            return f"Order {order_number} cannot be cancelled, because it is already {status}."
        self.query("UPDATE orders SET status = 'cancelled' WHERE number = ?", order_number)
        return f"Order {order_number} is cancelled."

    def _product(self, name: str) -> Any:
        if rows := self.query("SELECT * FROM products WHERE ? IN (name, name || 's')", name.lower()):
            return rows[0]
        raise LookupError(f"the shop does not sell {name}")

    def _status(self, number: int) -> str:
        if rows := self.query("SELECT status FROM orders WHERE number = ?", number):
            return str(rows[0][0])
        raise LookupError(f"there is no order {number}")


def show(result: ToolResult) -> None:
    print(f"  {result.call.name}({result.call.arguments_json}) -> {result.text}")


def approve(call: Any) -> bool:
    print(f"  A person would be asked about {call.name} here.")
    return True


def main(emulator: Emulator) -> None:
    shop = Shop()
    for request in "Show me Tom Becker's orders.", "Cancel order 1043.", "How many toasters are in stock?":
        print(request)
        agent = Agent(emulator, shop.tools, approve=approve, ask_below=0, on_result=show, max_tokens=128)
        print(f"  {agent.run(request).text}")


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
