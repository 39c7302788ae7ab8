// Zooming and dragging a sheet inside a box that scrolls.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

const [SMALLEST, LARGEST] = [0.03, 2.5];
/** Until the reader zooms, a sheet shrinks to fit, but not so far that it cannot be read. */
const READABLE = 0.93;
/** In a narrow panel it shrinks further, if that saves scrolling sideways. */
const [NARROW_PIXELS, READABLE_IF_NARROW] = [600, 0.65];

export function useViewport(sheet, identity) {
  const scroller = useRef();
  const [room, setRoom] = useState(null);
  const [chosen, setChosen] = useState(null);
  const anchor = useRef(null);
  const fitting = room ? Math.min(1, room.width / sheet.width, room.height / sheet.height) : 1;
  const fittingWidth = room?.width < NARROW_PIXELS ? room.width / sheet.width : 0;
  const least = fittingWidth < READABLE_IF_NARROW ? READABLE : Math.min(fittingWidth, READABLE);
  const scale = chosen ?? Math.max(fitting, least);

  useLayoutEffect(() => {
    const box = scroller.current;
    const measure = () =>
      box.offsetWidth && setRoom({ width: box.offsetWidth - 12, height: box.offsetHeight - 2 });
    const observer = new ResizeObserver(measure);
    observer.observe(box);
    measure();
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => setChosen(null), [identity]);

  useLayoutEffect(() => {
    const box = scroller.current;
    if (anchor.current) {
      const { x, y, across, down } = anchor.current;
      box.scrollTo(across * scale - x, down * scale - y);
      anchor.current = null;
    } else if (chosen === null) {
      const first = sheet.nodes[0]?.box;
      const isNarrow = sheet.width * scale < 1.5 * box.clientWidth;
      const middle = first && !isNarrow ? first.left + first.width / 2 : sheet.width / 2;
      box.scrollTo(middle * scale - box.clientWidth / 2, 0);
    }
  }, [scale, identity]);

  /** The point at `x` and `y` of the box stays where it is. */
  function zoom(
    factor,
    x = scroller.current.clientWidth / 2,
    y = scroller.current.clientHeight / 2,
  ) {
    const [outer, inner] = [scroller.current, scroller.current.firstElementChild].map((each) =>
      each.getBoundingClientRect(),
    );
    anchor.current = {
      x,
      y,
      across: (outer.left + x - inner.left) / scale,
      down: (outer.top + y - inner.top) / scale,
    };
    setChosen(Math.min(LARGEST, Math.max(SMALLEST, scale * factor)));
  }

  const handlers = {
    onWheel(event) {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = scroller.current.getBoundingClientRect();
      zoom(
        Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 160),
        event.clientX - left,
        event.clientY - top,
      );
    },
    onPointerMove(event) {
      const isDrag = event.buttons === 1 && event.pointerType === "mouse";
      if (isDrag) scroller.current.scrollBy(-event.movementX, -event.movementY);
    },
  };
  return {
    scroller,
    scale,
    isMeasured: Boolean(room),
    zoom,
    fit: () => setChosen(Math.max(SMALLEST, fitting)),
    handlers,
  };
}
