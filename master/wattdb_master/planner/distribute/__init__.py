"""Insert exchanges where an operator needs its input placed in another way.

Each operator gets a few options, one for each way in which its rows may end up, built from its
inputs' options. The cheapest that ends on one node is the plan.
"""
