"""What `Explained.figure` returns."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geoxai_app.figures.paper.plates import Plate


class SavedFigure:
    """A figure laid out for print. A notebook shows it inline.

    Attributes
    ----------
    svg : str
        The drawing.
    caption : str
        What it shows.
    name : str
        A name for its file, without the suffix.
    """

    def __init__(self, plate: "Plate") -> None:
        self._plate, self.svg, self.caption, self.name = plate, plate.svg, plate.caption, plate.name

    def __repr__(self) -> str:
        return f"<Figure: {self.caption}>"

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: str | Path) -> Path:
        """Writes it.

        Parameters
        ----------
        path : str or Path
            An .svg or .png file, or a folder, in which it is saved as SVG under its own name.

        Returns
        -------
        Path
            The file.
        """
        from geoxai_app.web.export import write_figure

        path = Path(path) / f"{self.name}.svg" if Path(path).is_dir() else Path(path)
        write_figure(self._plate, path)
        return path
