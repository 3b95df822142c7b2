// The proposal of `kafka-reassign-partitions.sh --generate`, from Kafka's own code and without a cluster.
// The first line of input has the brokers as id:rack, and each further line a topic, a partition and its replicas.
// Each line of output has the replicas that Kafka proposes for that line.
import java.io.*;
import java.util.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.metadata.placement.UsableBroker;
import org.apache.kafka.tools.reassign.ReassignPartitionsCommand;

public class Generate {
  public static void main(String[] args) throws Exception {
    var lines = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
    var brokers = new ArrayList<UsableBroker>();
    for (var broker : lines.get(0).split(" ")) {
      var parts = broker.split(":");
      brokers.add(new UsableBroker(Integer.parseInt(parts[0]), Optional.of(parts[1]), false));
    }
    var current = new LinkedHashMap<TopicPartition, List<Integer>>();
    for (var line : lines.subList(1, lines.size())) {
      var words = line.split(" ");
      var replicas = Arrays.stream(words).skip(2).map(Integer::valueOf).toList();
      current.put(new TopicPartition(words[0], Integer.parseInt(words[1])), replicas);
    }
    var calculate = ReassignPartitionsCommand.class.getDeclaredMethod("calculateAssignment", Map.class, List.class);
    calculate.setAccessible(true);
    var proposal = (Map<?, ?>) calculate.invoke(null, current, brokers);
    var output = new StringBuilder();
    for (var partition : current.keySet()) output.append(proposal.get(partition)).append('\n');
    System.out.print(output);
  }
}
