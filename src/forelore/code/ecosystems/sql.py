"""SQL: every file sees what any other creates."""

from forelore.code.ecosystems.base import Ecosystem, Meaning
from forelore.code.ecosystems.layout import nearest


class Sql(Ecosystem):
    def ambient(self, path: str, name: str) -> Meaning:
        paths = self.resolver.holders(self.resolver.definers(name, "sql"), name)
        return self.resolver.own(nearest(path, paths), name)
