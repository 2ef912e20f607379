"""A pygame window that shows frames and reads keys."""

from typing import Any

from exploregym.errors import InputError

# The letter for each move. The arrow keys have the same names as the first four moves.
KEYS = {"left": "a", "right": "d", "up": "w", "down": "s", "jump left": "z", "jump right": "x"}


class Window:
    def __init__(self, title: str) -> None:
        try:
            import pygame
        except ImportError:
            raise InputError(
                "A window needs pygame: pip install pygame-ce. Without it, watch can "
                "write a GIF, and play works in the terminal."
            ) from None
        self.pygame, self.title = pygame, title

    def __enter__(self) -> "Window":
        try:
            self.pygame.display.init()
        except self.pygame.error as error:
            raise InputError(f"Cannot open a window ({error}). Write a GIF instead.") from None
        if self.pygame.display.get_driver() == "offscreen":
            self.pygame.display.quit()
            raise InputError("There is no screen for a window. Write a GIF, or play as text.")
        return self

    def __exit__(self, *error: object) -> None:
        self.pygame.display.quit()

    def show(self, frame: Any, status: str = "") -> None:
        display, size = self.pygame.display, frame.shape[1::-1]
        screen = display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = display.set_mode(size)
        self.pygame.surfarray.blit_array(screen, frame.swapaxes(0, 1))
        display.set_caption(f"{status}   {self.title}".strip())
        display.flip()

    def keys_within(self, seconds: float) -> list[str]:
        """The keys pressed while it waits. Closing the window, like Escape, counts as q."""
        pygame = self.pygame
        pygame.time.wait(round(1000 * seconds))
        events = [e for e in pygame.event.get() if e.type in (pygame.QUIT, pygame.KEYDOWN)]
        names = ["q" if e.type == pygame.QUIT else pygame.key.name(e.key) for e in events]
        return [(KEYS | {"escape": "q"}).get(name, name) for name in names]
