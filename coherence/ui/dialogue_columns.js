const boards = new WeakMap();

export default function ({ data, parentElement }) {
  const root = parentElement.querySelector(".root");
  if (!boards.has(root)) boards.set(root, new Board(root));
  const board = boards.get(root);
  board.show(data);
  return () => {
    board.observer.disconnect();
    boards.delete(root);
  };
}
