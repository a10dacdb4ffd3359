/* The fleet: the switch between this node and all, and the table of nodes. */

export const scope = {scope: ""};

export async function offerScope() {
    scope.scope = "";
}
