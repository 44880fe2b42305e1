from troth.checking import Contract

contract = Contract()
