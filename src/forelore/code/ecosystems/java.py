"""Java: a name is imported by itself, or else in the file's package, or else under a wildcard."""

from forelore.code.ecosystems.base import Meaning
from forelore.code.ecosystems.namespaces import Namespaced


class Java(Namespaced):
    def ambient(self, path: str, name: str) -> Meaning:
        own = self.in_namespaces(path, self.namespaces_of(path), name)
        return own or super().ambient(path, name)

    def can_see(self, origin: str, path: str) -> bool:
        """Maven and Gradle compile a project's own code without its tests."""
        return "/src/main/" not in f"/{origin}" or "/src/test/" not in f"/{path}"
