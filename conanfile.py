"""Packages the core, which is headers that need only the standard library: `conan create .`"""

import re
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy


class Labelfuse(ConanFile):  # type: ignore[misc]
    name = "labelfuse"
    description = "Builds and fuses lookup tables, at run time or at compile time"
    package_type = "header-library"
    settings: Any = "os", "compiler"  # Conan replaces the names by an object
    exports_sources = "include/*"
    no_copy_source = True

    def set_version(self) -> None:
        header = Path(self.recipe_folder, "include/labelfuse/version.hpp").read_text()
        self.version = ".".join(re.findall(r"define LABELFUSE_VERSION_\w+ (\d+)", header))

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def package_id(self) -> None:
        self.info.clear()

    def package(self) -> None:
        beyond_core = [f"include/labelfuse/{layer}*" for layer in ("io", "proto", "graph")]
        copy(self, "include/*", self.source_folder, self.package_folder, excludes=beyond_core)

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        self.cpp_info.set_property("cmake_target_name", "labelfuse::core")
        if self.settings.os in ("Linux", "FreeBSD"):
            self.cpp_info.system_libs = ["pthread"]
