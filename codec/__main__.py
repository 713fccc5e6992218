"""`python -m zerodelay`"""

from zerodelay.cli import main

main()
