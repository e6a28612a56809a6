# What is read from Unix stream sockets. Of what the kernel keeps in pages, only the size.
p:undump unix_stream_read_actor size=chunk data=(skb->data + skip + (unix_skb_parms)(skb->cb)->consumed):bytes[chunk] if skb->data_len == 0
p:undump_paged unix_stream_read_actor size=chunk if skb->data_len != 0
