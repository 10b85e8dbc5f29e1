"""Draws frames with OpenGL 3.1, one picture pixel to one screen pixel. Needs a current context."""

import ctypes
import mmap
from functools import cached_property

from pyglet import gl
from pyglet.graphics.shader import Shader, ShaderProgram

from ..pipe_messages import Pixels
from .frames import Fill, Frame, Placed, Shade, Size, Texture

Box = tuple[int, int, int, int]

# One triangle that covers the viewport. Texels are fetched by their number, since a sampler's rounding can take a
# neighbour's, which in a fade would stir pixels that do not change.
VERTEX_SHADER = """#version 140
void main() { gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0, 0.0, 1.0); }"""
FRAGMENT_SHADER = """#version 140
out vec4 colour;
uniform sampler2D overlay;
uniform vec2 top_left;
uniform float opacity;
void main() {
    ivec2 texel = ivec2(gl_FragCoord.x - top_left.x, top_left.y - gl_FragCoord.y);
    colour = texelFetch(overlay, texel, 0) * vec4(1.0, 1.0, 1.0, opacity);
}"""


class Canvas:
    def __init__(self) -> None:
        # Either of these would change pixel values on their way to the screen.
        gl.glDisable(gl.GL_DITHER)
        gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)  # rows of odd width are not padded
        gl.glBlendFuncSeparate(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ZERO, gl.GL_ONE)
        self._source, vertices = gl.GLuint(), gl.GLuint()
        gl.glGenFramebuffers(1, self._source)
        gl.glGenVertexArrays(1, vertices)
        gl.glBindVertexArray(vertices)
        self._spare: list[Texture] = []

    def warm_up(self, window: Size) -> None:
        """Drivers compile each way of drawing at its first use, which must not fall in a trial."""
        for side in (16, 17):  # Mesa's software renderer has other code for a power of two
            texture = self.upload(bytes(side * side * 4), side, side, gl.GL_RGBA)
            self.draw(Frame(0, (Placed(texture, 0, 0), Placed(texture, 0, 0, opacity=1.0))), window)
            self.release(texture)

    def load(self, pixels: Pixels) -> Texture:
        size = pixels.width * pixels.height * len(pixels.mode)
        if pixels.path.stat().st_size != size:
            raise OSError(f"{pixels.path} does not hold {pixels.width}×{pixels.height} {pixels.mode} pixels")
        # Mapped, because a copy would cost time and then stay in the heap.
        with pixels.path.open("rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY) as memory:
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            return self.upload(address, pixels.width, pixels.height, gl.GL_RGB if pixels.mode == "RGB" else gl.GL_RGBA)

    def release(self, texture: Texture) -> None:
        self._spare.append(texture)

    def draw(self, frame: Frame, window: Size) -> None:
        _clear(frame.grey)
        for layer in frame.layers:
            if isinstance(layer, Fill):
                _fill(layer.level, layer.x, window[1] - layer.y - layer.height, layer.width, layer.height)
            elif layer.opacity is not None:
                self._blend(layer.texture, layer.x, window[1] - layer.y, layer.opacity, layer.part)
            else:
                self._copy(layer.texture, layer.x, window[1] - layer.y)
        gl.glFinish()  # now, so that the swap has nothing left to wait for

    def wait_for_swap(self) -> None:
        """Most drivers queue a swap and return. Drawing to the back buffer cannot finish until it has happened."""
        _fill(0, 0, 0, 1, 1)
        gl.glFinish()

    def read(self, placed: Placed, window: Size) -> bytes:
        """The RGB pixels just drawn at this place, top row first."""
        width, height = placed.texture.width, placed.texture.height
        rows = (gl.GLubyte * (3 * width) * height)()
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        gl.glReadPixels(placed.x, window[1] - placed.y - height, width, height, gl.GL_RGB, gl.GL_UNSIGNED_BYTE, rows)
        return b"".join(map(bytes, reversed(rows)))

    def upload(self, data: bytes | int, width: int, height: int, layout: int = gl.GL_RGB) -> Texture:
        # Refilling a texture of the same size takes a third of the time, and keeps memory flat.
        spare = min(self._spare, key=lambda old: abs(old.width * old.height - width * height), default=None)
        number = gl.GLuint(spare.number if spare else 0)
        if spare:
            self._spare.remove(spare)
        else:
            gl.glGenTextures(1, number)
        texture = Texture(number.value, width, height)
        gl.glBindTexture(gl.GL_TEXTURE_2D, number)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MAG_FILTER, gl.GL_NEAREST)
        # Asked this way, Mesa stores it in the window's byte order, and drawing it is a plain copy: far less work.
        gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA, width, height, 0, gl.GL_BGRA, gl.GL_UNSIGNED_BYTE, None)
        gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, 0, 0, width, height, layout, gl.GL_UNSIGNED_BYTE, data)
        bits = gl.GLint()
        gl.glGetTexLevelParameteriv(gl.GL_TEXTURE_2D, 0, gl.GL_TEXTURE_RED_SIZE, bits)
        if (error := gl.glGetError()) or bits.value < 8:  # it would hold an earlier picture, or a coarser one
            self.release(texture)
            raise OSError(f"OpenGL refused {width}×{height} pixels (error {error:#x}, {bits.value} bits a colour)")
        return texture

    def _copy(self, texture: Texture, left: int, top: int) -> None:
        width, height = texture.width, texture.height
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._source)
        gl.glFramebufferTexture2D(gl.GL_READ_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_TEXTURE_2D, texture.number, 0)
        gl.glBlitFramebuffer(
            0, 0, width, height, left, top, left + width, top - height, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST
        )
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)

    def _blend(self, texture: Texture, left: int, top: int, opacity: float, part: Box | None) -> None:
        self._program["opacity"], self._program["top_left"] = opacity, (left, top)
        self._program.use()
        gl.glBindTexture(gl.GL_TEXTURE_2D, texture.number)
        gl.glViewport(left, top - texture.height, texture.width, texture.height)
        from_x, from_y, to_x, to_y = part or (0, 0, texture.width, texture.height)
        gl.glScissor(left + from_x, top - to_y, max(0, to_x - from_x), max(0, to_y - from_y))
        gl.glEnable(gl.GL_SCISSOR_TEST)
        gl.glEnable(gl.GL_BLEND)
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
        gl.glDisable(gl.GL_BLEND)
        gl.glDisable(gl.GL_SCISSOR_TEST)

    @cached_property
    def _program(self) -> ShaderProgram:
        return ShaderProgram(Shader(VERTEX_SHADER, "vertex"), Shader(FRAGMENT_SHADER, "fragment"))


def _clear(level: Shade) -> None:
    red, green, blue = (level, level, level) if isinstance(level, int) else level
    gl.glClearColor(red / 255, green / 255, blue / 255, 1)
    gl.glClear(gl.GL_COLOR_BUFFER_BIT)


def _fill(level: Shade, left: int, bottom: int, width: int, height: int) -> None:
    gl.glEnable(gl.GL_SCISSOR_TEST)
    gl.glScissor(left, bottom, width, height)
    _clear(level)
    gl.glDisable(gl.GL_SCISSOR_TEST)
