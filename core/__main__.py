"""`python -m exploregym` is the `exploregym` command."""

from exploregym.experiments.cli import main

if __name__ == "__main__":
    main()
