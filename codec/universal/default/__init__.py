"""The default code: forward-adaptive scalar quantization, with its side information inside the symbols.

The encoder draws quantizers by exponential weights, and sends one only when the old one has lost more
than the message will: the rare-switch idea of György and Neu (2014). Their code spends whole samples on
a switch. Ours takes each symbol's lowest bit, since on quiet signals those samples would cost the most.
"""
